"""The web pages. They draw a frame; their scripts read and change everything through the API."""
