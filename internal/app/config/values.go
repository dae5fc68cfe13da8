package config

import (
	"errors"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
)

// size is a number of bytes, written as in Kubernetes.
type size int64

// UnmarshalYAML reads 512Mi and the like.
func (s *size) UnmarshalYAML(node *yaml.Node) error {
	bytes, err := ParseSize(node.Value)
	*s = size(bytes)
	return err
}

// ParseSize reads the bound of a backlog.
func ParseSize(text string) (int64, error) {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.CmpInt64(1<<20) < 0 || quantity.CmpInt64(1<<50) > 0 {
		return 0, errors.New("must be a size of 1Mi or more, such as 512Mi or 10Gi")
	}
	return quantity.Value(), nil
}
