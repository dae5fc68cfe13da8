package git

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// This file speaks version 0 of Git's protocol, which every server has. See gitprotocol-pack.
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

// fetchRequest asks for a pack in one round, with no negotiation.
type fetchRequest struct {
	wants []plumbing.Hash
	// depth counts the wanted commit, and zero is all of its history.
	depth int
	// have is a commit whose files we have, or zero.
	have        plumbing.Hash
	commitsOnly bool
}

func (r fetchRequest) encode(server *advertisement) []byte {
	var request bytes.Buffer
	line := func(format string, args ...any) { _ = pktline.NewEncoder(&request).Encodef(format+"\n", args...) }
	// Azure DevOps refuses a client that lacks multi_ack_detailed.
	capabilities := server.shared("multi_ack_detailed", "side-band-64k", "ofs-delta", "thin-pack", "shallow", "no-progress", "filter")
	for _, want := range r.wants {
		line("want %s%s", want, capabilities)
		capabilities = ""
	}
	if server.offers("shallow") && !r.have.IsZero() {
		line("shallow %s", r.have)
	}
	if server.offers("shallow") && r.depth > 0 {
		line("deepen %d", r.depth)
	}
	if server.offers("filter") && r.commitsOnly {
		line("filter tree:0")
	}
	request.Write(pktline.FlushPkt)
	if server.offers("shallow") && !r.have.IsZero() {
		line("have %s", r.have)
	}
	line("done")
	return request.Bytes()
}

// findPack passes over the lines about shallow commits and acknowledgements, and returns the pack that follows them.
func findPack(answer io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(answer)
	lines := pktline.NewScanner(buffered)
	for {
		start, _ := buffered.Peek(5)
		if bytes.HasPrefix(start, []byte("PACK")) {
			return buffered, nil
		}
		if len(start) == 5 && !bytes.HasPrefix(start, pktline.FlushPkt) && start[4] <= byte(sideband.ErrorMessage) {
			return &packBand{lines: lines}, nil
		}
		if !lines.Scan() {
			return nil, scanError(lines)
		}
	}
}

// packBand reads a pack from lines that also carry progress and errors.
type packBand struct {
	lines   *pktline.Scanner
	pending []byte
	err     error
}

func (b *packBand) Read(p []byte) (int, error) {
	for len(b.pending) == 0 && b.err == nil {
		switch {
		case !b.lines.Scan():
			b.err = scanError(b.lines)
		case len(b.lines.Bytes()) == 0:
			b.err = io.EOF
		case b.lines.Bytes()[0] == byte(sideband.PackData):
			b.pending = b.lines.Bytes()[1:]
		case b.lines.Bytes()[0] == byte(sideband.ErrorMessage):
			b.err = refused(b.lines.Bytes()[1:])
		}
	}
	n := copy(p, b.pending)
	b.pending = b.pending[n:]
	return n, b.err
}

// pushRequest moves a ref to a commit that the server has, so its pack is empty.
func pushRequest(name string, old, id plumbing.Hash) []byte {
	var request bytes.Buffer
	_ = pktline.NewEncoder(&request).Encodef("%s %s %s\x00 report-status", old, id, name)
	pack := []byte("PACK\x00\x00\x00\x02\x00\x00\x00\x00")
	sum := sha1.Sum(pack)
	return slices.Concat(request.Bytes(), pktline.FlushPkt, pack, sum[:])
}

// readReport returns nil only if the server says that the ref has moved.
func readReport(answer io.Reader, name string) error {
	lines := pktline.NewScanner(answer)
	for lines.Scan() {
		line := strings.TrimSpace(string(lines.Bytes()))
		if line == "ok "+name {
			return nil
		}
		if line != "unpack ok" {
			return refused(strings.TrimPrefix(line, fmt.Sprintf("ng %s ", name)))
		}
	}
	return scanError(lines)
}
