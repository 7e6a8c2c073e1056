"""What every route shares: routing, OpenAPI, request bodies, pagination and error responses."""
