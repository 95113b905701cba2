"""Money that came in during the day, as NotifyMe files tell of it. It settles nothing."""
