package git

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// fetchRequest asks for a pack in one round, with no negotiation.
type fetchRequest struct {
	wants []plumbing.Hash
	// depth counts the wanted commit, and zero is all of its history.
	depth int
	// have is a commit whose files we have, or zero.
	have plumbing.Hash
	// commitsOnly drops folders and files as they arrive, and filtered asks the server not to send them.
	commitsOnly, filtered bool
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
	if server.offers("filter") && r.filtered {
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
