"""From looks at a person to a decision, and from a decision to a card read at the panel."""
