"""Imports: uploads, file readers, column mapping and preview."""
