package cli

import (
	"slices"
	"strings"
	"testing"
)

func FuzzImageArguments(f *testing.F) {
	for _, seed := range []string{"deploy/web app=shop/web:2 *=a@sha256:0", "deployment web a b", "deployment web", "a/b =c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if len(args) < 2 { // the command refuses that
			return
		}
		images, name, err := parseImages(args)
		if err != nil {
			return
		}
		again := slices.Clone(name)
		for _, image := range images {
			again = append(again, strings.TrimPrefix(image.Container+"="+image.Image, "="))
		}
		if len(images) == 0 || !slices.Equal(again, args) {
			t.Errorf("%q is read as %q", args, again)
		}
	})
}
