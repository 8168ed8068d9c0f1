"""GitHub and GitLab: what started the job, and where the report goes."""
