"""Taking a fix to a cluster: as guarded writes that can be undone, as kubectl commands, or as an Ansible playbook."""
