"""What an operator and an API user look at: health and the API's own description."""
