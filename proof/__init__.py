"""Long runs that put the promises to the test. They are not part of the wheel."""
