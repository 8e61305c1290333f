"""From the files that users have to a study folder."""
