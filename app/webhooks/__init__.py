"""Webhooks: signed calls that tell other systems when work ends."""
