package tree

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxHops is how many links Linux follows in one path.
const maxHops = 40

// writeLinks points each link straight at where its chain ends. Every link then climbs through real folders only, no higher than the
// top, and descends from there. So none leads out, even where the file system ignores case and takes a name for a link that we did not.
//
// What cannot be used becomes a link to itself. A missing file could pass for one that the commit removed, and have its objects pruned.
func (w *Writer) writeLinks() error {
	targets, refused := map[string]string{}, map[string]string{}
	for name, target := range w.links {
		end, problem := w.follow(name)
		if problem != "" {
			refused[name] = "is a link to " + Line(target) + ", " + problem
			continue
		}
		relative, err := filepath.Rel(filepath.FromSlash(path.Dir(name)), filepath.FromSlash(end))
		if err != nil {
			return writeError(name, err)
		}
		targets[name] = relative
		w.nameBytes += len(relative)
		if w.nameBytes > maxNameBytes {
			return TooLarge("the list of the source's paths", maxNameBytes)
		}
	}
	for name, reason := range refused {
		w.unusable[name] = reason
	}
	for name := range w.unusable {
		targets[name] = path.Base(name)
	}
	for name, target := range targets {
		if err := os.Symlink(target, w.onDisk(name)); err != nil {
			return writeError(name, err)
		}
	}
	return nil
}

// follow returns the path, with no link in it, at which a link ends. Otherwise it says what is wrong with the link.
func (w *Writer) follow(link string) (end, problem string) {
	const outside = "which is outside the source"
	at, ahead := path.Dir(link), path.Base(link)
	for hops, steps := 0, 0; ahead != ""; steps++ {
		var part string
		part, ahead, _ = strings.Cut(ahead, "/")
		if part == ".." && at == "." {
			return "", outside
		}
		next := path.Join(at, part)
		target, isLink := w.links[next]
		switch {
		case hops > maxHops:
			return "", "which leads into a loop"
		case len(next) > maxPathBytes || len(target) > maxPathBytes || steps > maxPathBytes/4:
			return "", "which is too long a path"
		case w.unusable[next] != "":
			return "", "and " + Line(next) + " " + w.unusable[next]
		case !isLink:
			at = next
		case target == "" || strings.ContainsRune(target, 0):
			return "", "which is not a path"
		case path.IsAbs(target) || filepath.VolumeName(target) != "" || filepath.ToSlash(target) != target:
			return "", outside
		default:
			hops, ahead = hops+1, target+"/"+ahead
		}
	}
	return at, ""
}
