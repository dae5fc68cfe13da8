package chart

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"
)

// digestOf identifies what a chart and its subcharts can render. A folder and its archive have the same digest.
func digestOf(c *helmchart.Chart) string {
	files := contentOf(c, "")
	slices.SortStableFunc(files, func(a, b common.File) int { return cmp.Compare(a.Name, b.Name) })
	hash := sha256.New()
	for _, file := range files {
		_, _ = fmt.Fprintf(hash, "%q %d\n", file.Name, len(file.Data))
		_, _ = hash.Write(file.Data)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// contentOf lists a chart's files in a form that packaging does not change: Chart.yaml has no comments, and each subchart
// is a numbered folder. Chart.lock and signatures are left out, since they only tell how the subcharts were chosen.
func contentOf(c *helmchart.Chart, prefix string) []common.File {
	// The metadata was decoded from YAML, so it can be encoded.
	metadata, _ := yaml.Marshal(c.Metadata)
	files := []common.File{{Name: prefix + "Chart.yaml", Data: metadata}}
	for _, file := range c.Raw {
		if file.Name == "values.yaml" || file.Name == "values.schema.json" {
			files = append(files, common.File{Name: prefix + file.Name, Data: file.Data})
		}
	}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		if !strings.HasPrefix(file.Name, "charts/") {
			files = append(files, common.File{Name: prefix + file.Name, Data: file.Data})
		}
	}
	for i, subchart := range c.Dependencies() {
		files = append(files, contentOf(subchart, fmt.Sprintf("%scharts/%d/", prefix, i))...)
	}
	return files
}
