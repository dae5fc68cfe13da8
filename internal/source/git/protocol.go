package git

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// We speak version 0 of Git's protocol, which every server has. See gitprotocol-pack.
const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"

	maxRefsBytes = 64 << 20
	maxTips      = 10_000
)

var errProtocol = errors.New("the server's answer is not in Git's protocol")

// refused is a server's own reason for not doing what it was asked.
type refused string

func (e refused) Error() string { return "the server refused: " + string(e) }

// advertisement is what we keep of a server's list of refs, which can have one for each pull request that there ever was.
type advertisement struct {
	capabilities []string
	empty        bool
	// named has the commits of the refs that were asked for, and tips what the branches and tags point at.
	named map[string]plumbing.Hash
	tips  []plumbing.Hash
	// want is what to ask for to get the commit that is sought: that commit or a tag of it. It is zero if no ref is there.
	want plumbing.Hash
}

func (a *advertisement) offers(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

// shared returns those of our capabilities that the server has too, each after a space.
func (a *advertisement) shared(capabilities ...string) (list string) {
	for _, capability := range capabilities {
		if a.offers(capability) {
			list += " " + capability
		}
	}
	return list
}

func readAdvertisement(source io.Reader, names []string, sought plumbing.Hash) (*advertisement, error) {
	found := &advertisement{empty: true, named: map[string]plumbing.Hash{}}
	lines := pktline.NewScanner(tree.Bounded(source, "the list of refs", maxRefsBytes))
	var previous plumbing.Hash
	for lines.Scan() {
		line, capabilities, isFirst := strings.Cut(strings.TrimSuffix(string(lines.Bytes()), "\n"), "\x00")
		if isFirst {
			found.capabilities = strings.Fields(capabilities)
		}
		hash, name, _ := strings.Cut(line, " ")
		switch {
		case line == "":
			return found, nil
		case hash == "#":
			lines.Scan() // Over HTTP the service's name and a flush come first.
			continue
		case hash == "shallow" || hash == "version":
			continue
		case found.offers("object-format=sha256"):
			return nil, errSHA256
		case !plumbing.IsHash(hash):
			return nil, errProtocol
		}
		id := plumbing.NewHash(hash)
		if id.IsZero() {
			continue
		}
		// An annotated tag's line is followed by one for its commit.
		name, peeled := strings.CutSuffix(name, "^{}")
		if !peeled {
			previous = id
		}
		if slices.Contains(names, name) {
			found.named[name] = id
		}
		if id == sought && found.want != sought {
			found.want = previous
		}
		if !peeled && len(found.tips) < maxTips && (strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix)) {
			found.tips = append(found.tips, id)
		}
		found.empty = false
	}
	return nil, scanError(lines)
}

func scanError(lines *pktline.Scanner) error {
	line, isRefusal := errors.AsType[*pktline.ErrorLine](lines.Err())
	switch {
	case isRefusal:
		return refused(line.Text)
	case lines.Err() == nil:
		return io.ErrUnexpectedEOF
	case errors.Is(lines.Err(), pktline.ErrInvalidPktLen):
		return errProtocol
	}
	return lines.Err()
}
