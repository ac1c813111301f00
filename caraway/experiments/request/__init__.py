"""What a what-if is asked with: its options, scenario and variants."""
