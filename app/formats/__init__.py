"""Reading and writing the file formats that several features share."""
