"""Chrome: launch or attach, tabs, the composer, the gate and the tap. Knows no site."""
