"""The results website: one page, the views that it shows, and a server for both."""
