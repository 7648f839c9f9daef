"""What a send and a delete mean. The only package that touches the store."""
