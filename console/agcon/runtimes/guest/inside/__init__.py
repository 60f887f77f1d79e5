"""What runs under the user's interpreter, whichever the SDK."""
