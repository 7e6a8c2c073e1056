"""Settings, errors, logs, metrics and file storage. It knows no feature."""
