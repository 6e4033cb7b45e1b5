"""Tables of any layout, to one study."""
