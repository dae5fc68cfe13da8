// Package helm reads the release records of Helm 3 and Helm 4, from Secrets and from ConfigMaps. It never writes them.
//
// A record also holds the release's values and notes, which often hold credentials. Only the methods named for them
// return those, and no error of this package quotes a record.
package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

// Driver is where Helm keeps its records, as in $HELM_DRIVER. Releases of one name under two drivers are unrelated.
type Driver string

// The drivers that keep records in the cluster.
const (
	Secrets    Driver = "secret"
	ConfigMaps Driver = "configmap"
)

// Status is Helm's word for how a revision stands.
type Status string

// The statuses other than the pending ones.
const (
	Deployed    Status = "deployed"
	Superseded  Status = "superseded"
	Failed      Status = "failed"
	Uninstalled Status = "uninstalled"
)

// Pending reports whether Helm is at work on the revision, or was killed while it was.
func (s Status) Pending() bool {
	return strings.HasPrefix(string(s), "pending-") || s == "uninstalling"
}

// Head is the part of a revision that its record's metadata gives.
type Head struct {
	Name string
	// Namespace is where the record is.
	Namespace string
	Driver    Driver
	Revision  int
	Status    Status
	Created   time.Time
}

func (h Head) recordName() string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", h.Name, h.Revision)
}

// Heads lists a release's revisions, oldest first, and fetches no record. With no name it lists those of every
// release, and with no namespace those in all of them. The empty driver is [Secrets].
func Heads(ctx context.Context, cluster *kube.Cluster, driver Driver, namespace, name string) ([]Head, error) {
	driver = cmp.Or(driver, Secrets)
	kind, known := map[Driver]schema.GroupKind{Secrets: kinds.Secret, ConfigMaps: kinds.ConfigMap}[driver]
	if !known {
		return nil, fmt.Errorf("%w: Helm driver %q: want %s or %s", kube.ErrInvalid, driver, Secrets, ConfigMaps)
	}
	if len(validation.IsValidLabelValue(name)) > 0 {
		return nil, fmt.Errorf("%w: %q cannot be the name of a release", kube.ErrInvalid, name)
	}
	selector := kube.Selector{Labels: "owner=helm"}
	if name != "" {
		selector.Labels += ",name=" + name
	}
	resource, err := cluster.Resource(ctx, kind.WithVersion("v1"))
	if err != nil {
		return nil, err
	}
	records, err := kube.List[metav1.PartialObjectMetadata](ctx, resource, namespace, selector)
	if err != nil {
		return nil, err
	}
	var heads []Head
	for _, record := range records {
		if head, ok := headOf(&record.ObjectMeta, driver); ok {
			heads = append(heads, head)
		}
	}
	slices.SortFunc(heads, func(a, b Head) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Revision, b.Revision))
	})
	return heads, nil
}

// headOf reports false for an object that has a record's labels but not its name, such as a backup.
func headOf(meta *metav1.ObjectMeta, driver Driver) (Head, bool) {
	head := Head{
		Name: meta.Labels["name"], Namespace: meta.Namespace, Driver: driver,
		Status: Status(meta.Labels["status"]), Created: meta.CreationTimestamp.Time,
	}
	head.Revision, _ = strconv.Atoi(meta.Name[strings.LastIndexByte(meta.Name, 'v')+1:])
	return head, meta.Name == head.recordName()
}
