"""Adapters that obey the gate. They translate a framework's types and hold no policy."""
