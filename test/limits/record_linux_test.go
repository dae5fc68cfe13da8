package limits

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// packedText unpacks to a head, a text repeated for so many mebibytes, and a tail.
func packedText(t *testing.T, head, text string, mebibytes int, tail string) []byte {
	return slices.Concat(gzipped(t, head, 1), gzipped(t, strings.Repeat(text, 1<<20/len(text)), mebibytes), gzipped(t, tail, 1))
}

// craftRecord makes the release shop in a new namespace, and then changes the head of its record.
func craftRecord(t *testing.T, change func(head *corev1.Secret)) (namespace string) {
	cluster := sandboxtest.Shared(t)
	namespace = cluster.Namespace(t)
	ends(t, "", strings.NewReader(configMap), 0, "created", "apply", "-n", namespace, "--release", "shop", "-f", "-")
	secrets := cluster.Client().CoreV1().Secrets(namespace)
	head := sandboxtest.Must(secrets.Get(t.Context(), "landfall.shop.v1", metav1.GetOptions{}))(t)
	change(head)
	sandboxtest.Must(secrets.Update(t.Context(), head, metav1.UpdateOptions{}))(t)
	return namespace
}

func TestCraftedRecords(t *testing.T) {
	t.Parallel()
	const entry = `{"id":"/ConfigMap/a/a","apiVersion":"v1",`
	for name, test := range map[string]struct {
		packed []byte
		want   string
	}{
		"entries":   {packedText(t, `{"objects":[`, "{},", 30, "{}]}"), "more objects than the limit of 500000"},
		"leftovers": {packedText(t, `{"leftovers":[`, "{},", 30, "{}]}"), "more objects than the limit of 500000"},
		"values":    {packedText(t, `{"objects":[`+entry+`"manifest":{"a":[`, "{},", 30, "{}]}}]}"), "more values than the limit of 4200000"},
		"a name":    {packedText(t, `{"objects":[{"id":"/A//`, "a", 100, `"}]}`), "larger than the limit of 96 MiB"},
		"depth":     {packedText(t, `{"objects":`, "[", 30, ""), "not a record"},
	} {
		t.Run(name, func(t *testing.T) {
			namespace := craftRecord(t, func(head *corev1.Secret) { head.Data["record"] = test.packed })
			ends(t, "", strings.NewReader(configMap), 4, test.want, "apply", "-n", namespace, "--release", "shop", "-f", "-")
		})
	}
}

func TestARecordOfManyDenseObjectsIsNotDecodedWhole(t *testing.T) {
	t.Parallel()
	namespace := craftRecord(t, func(head *corev1.Secret) {
		packed := gzipped(t, `{"objects":[`, 1)
		for i := range 20 {
			entry := fmt.Sprintf(`{"id":"/ConfigMap/%s/a%d","apiVersion":"v1","manifest":{"a":[`, head.Namespace, i)
			packed = append(packed, packedText(t, entry, `{"":0},`, 1, "{}]}},")...)
		}
		head.Data["record"] = append(packed, gzipped(t, `{"id":"/ConfigMap/`+head.Namespace+`/a"}]}`, 1)...)
	})
	ends(t, "", nil, 1, "too large to decode whole", "status", "-n", namespace, "shop")
}

func TestTheNamespacesOfARecordShareItsLimit(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	other := cluster.Namespace(t)
	namespace := craftRecord(t, func(head *corev1.Secret) {
		head.Annotations["landfall.dev/parts"] = fmt.Sprintf(`{%q:1,%q:1}`, head.Namespace, other)
		head.Data["record"] = packedText(t, `{"objects":[{"id":"/Secret/`+other+`/a"}]}`, " ", 20, "")
		sandboxtest.Must(cluster.Client().CoreV1().Secrets(other).Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: head.Name + "." + head.Labels["landfall.dev/record-save"] + ".0"},
			Data:       map[string][]byte{"record": packedText(t, "{}", " ", 500, "")},
		}, metav1.CreateOptions{}))(t)
	})
	ends(t, "", strings.NewReader(configMap), 4, "more than the limit of 512 MiB", "apply", "-n", namespace, "--release", "shop", "-f", "-")
}

// The parts that the head claims do not exist, so to ask for them would give another error.
func TestNoMorePartsAreFetchedOnceARecordIsDamaged(t *testing.T) {
	t.Parallel()
	namespace := craftRecord(t, func(head *corev1.Secret) {
		head.Annotations["landfall.dev/parts"] = fmt.Sprintf(`{%q:500}`, head.Namespace)
		head.Data["record"] = []byte("this is not the start of a gzip stream")
	})
	ends(t, "", strings.NewReader(configMap), 4, "invalid header", "apply", "-n", namespace, "--release", "shop", "-f", "-")
}

func plantHelmRecord(t *testing.T, packed []byte) (namespace string) {
	cluster := sandboxtest.Shared(t)
	namespace = cluster.Namespace(t)
	sandboxtest.Must(cluster.Client().CoreV1().Secrets(namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: "sh.helm.release.v1.shop.v1", Labels: map[string]string{"owner": "helm", "name": "shop", "status": "failed"},
		},
		Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed)},
	}, metav1.CreateOptions{}))(t)
	return namespace
}

// Its description is not one of Helm's own, so the values have to be taken out of it.
const failedHelmRecord = `{"info":{"status":"failed","description":"it failed"},`

func TestAHelmRecordWithAHugeValue(t *testing.T) {
	t.Parallel()
	namespace := plantHelmRecord(t, packedText(t, failedHelmRecord+`"config":{"password":"`, `a\"`, 60, `"}}`))
	ends(t, "", nil, 0, "it failed", "status", "-n", namespace, "shop")
}

func TestHelmRecordsWithFewCommas(t *testing.T) {
	t.Parallel()
	for _, packed := range [][]byte{
		packedText(t, failedHelmRecord+`"manifest":"`, strings.Repeat(`- a\n`, 100_000)+`---\n`, 50, `"}`),
		packedText(t, failedHelmRecord+`"config":[`, strings.Repeat("[", 1000)+strings.Repeat("]", 1000)+",", 50, `[]]}`),
	} {
		namespace := plantHelmRecord(t, packed)
		ends(t, "", nil, 4, "more values than the limit of 1000000", "status", "-n", namespace, "shop")
	}
}
