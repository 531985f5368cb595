"""The GPU stacks: which charts to install, with which values, and how."""
