"""The only part of esqac that knows which server it talks to, and how."""
