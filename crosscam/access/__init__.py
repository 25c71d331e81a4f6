"""Who may do what on a site, and the record of who did."""
