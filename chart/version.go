package chart

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// chooseVersion returns the version that is written exactly as wanted, or else the newest in that range.
func chooseVersion(available []string, wanted string) (string, error) {
	inRange, err := parseRange(wanted)
	if err != nil {
		return "", err
	}
	if wanted != "" && slices.Contains(available, wanted) {
		return wanted, nil
	}
	var versions []*semver.Version
	for _, text := range available {
		version, err := semver.NewVersion(text)
		if err == nil {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return "", badSource("the chart has no versions")
	}
	slices.SortStableFunc(versions, func(a, b *semver.Version) int { return b.Compare(a) })
	chosen := slices.IndexFunc(versions, inRange.Check)
	if chosen >= 0 {
		return versions[chosen].Original(), nil
	}
	if wanted == "" {
		return "", badSource("every version is a prerelease; ask for one by name, such as the newest, %s", versions[0].Original())
	}
	stable := slices.IndexFunc(versions, func(version *semver.Version) bool { return version.Prerelease() == "" })
	if stable > 0 {
		return "", badSource("no version matches %q; the newest is %s, or the prerelease %s",
			wanted, versions[stable].Original(), versions[0].Original())
	}
	return "", badSource("no version matches %q; the newest is %s", wanted, versions[0].Original())
}

func parseRange(wanted string) (*semver.Constraints, error) {
	inRange, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return nil, badSource("%q is neither a version nor a range, such as 1.2.3 or ^1.2", wanted)
	}
	return inRange, nil
}

// satisfies reports whether a version is the wanted one, or in that range. Wanting nothing, any will do.
func satisfies(version, wanted string) bool {
	if wanted == "" {
		return true
	}
	_, err := chooseVersion([]string{version}, wanted)
	return err == nil
}

// checkVersion is for a chart that was not chosen by its version, so that a version that was asked for is never ignored.
func checkVersion(c *helmchart.Chart, wanted string) error {
	_, err := parseRange(wanted)
	if err == nil && !satisfies(c.Metadata.Version, wanted) {
		return badSource("its version is %s, which does not match %q", c.Metadata.Version, wanted)
	}
	return err
}
