"""The programs that are copied into the workspace. They use only the standard library."""
