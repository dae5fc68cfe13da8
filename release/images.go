package release

import (
	"encoding/json"
	"strings"
)

// Images is a list of container images. It is no slice, so that the structs that have one can be compared with ==.
// In JSON it is a list.
type Images string

// List returns the images.
func (i Images) List() []string { return strings.Fields(string(i)) }

// MarshalJSON writes the list.
func (i Images) MarshalJSON() ([]byte, error) { return json.Marshal(i.List()) }

// UnmarshalJSON reads the list.
func (i *Images) UnmarshalJSON(text []byte) error {
	var list []string
	err := json.Unmarshal(text, &list)
	*i = Images(strings.Join(list, " "))
	return err
}
