"""The agents in the settings: what each is, may do and costs."""
