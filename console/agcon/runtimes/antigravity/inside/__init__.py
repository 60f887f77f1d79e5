"""What runs under the user's interpreter."""
