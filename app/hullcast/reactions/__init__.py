"""What materials do together: reactions, stability windows, and routes to a target."""
