"""The one list of jobs, and the three ways to run it: cron, `watch` and Celery."""
