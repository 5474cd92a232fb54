"""The machines that minicc knows."""
