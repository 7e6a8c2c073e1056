"""The rules of Feedline and its HTTP face."""
