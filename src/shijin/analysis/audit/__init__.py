"""From an audit's checks to estimates."""
