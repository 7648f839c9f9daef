"""The marker flow, for a stand-in or a live profile, and its reports."""
