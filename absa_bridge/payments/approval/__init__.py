"""A second person's approval, for all three ways to pay. Nothing here runs unless the settings have rules."""
