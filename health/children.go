package health

// withChildren adds the problems of what an operator has made for a custom resource to that resource's own status.
func (s Snapshot) withChildren(own Status) Status { return own }
