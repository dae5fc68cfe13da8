package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/internal/source/tree"
)

// conversation is one use of a server's service: the server lists its refs, and may then be asked one thing.
type conversation struct {
	refs io.Reader
	ask  func(request []byte) (io.Reader, error)
	// finish ends the conversation, and adds to its error what the connection knows.
	finish func(error) error
}

// server is a repository behind HTTP or SSH.
type server struct {
	connect func(ctx context.Context, service string) (*conversation, error)
	guard   *endpoint.Guard
	limits  tree.Limits

	store *store
	// latest is the commit whose files were last read whole. The next fetch gets only what differs from it.
	latest plumbing.Hash
	// mostBytes and mostObjects are how far the store may grow. They are set by the first fetch of files into it.
	mostBytes   int64
	mostObjects int
}

// A store starts afresh once it is twice as large as a commit needs, and this much more.
const spareBytes, spareObjects = 16 << 20, 20_000

func (s *server) begin() error {
	if s.store != nil && (s.store.size > s.mostBytes+spareBytes || len(s.store.places) > s.mostObjects+spareObjects) {
		return s.close()
	}
	return nil
}

func (s *server) end() {}

func (s *server) close() error {
	old := s.store
	s.store, s.latest, s.mostBytes, s.mostObjects = nil, plumbing.ZeroHash, 0, 0
	if old == nil {
		return nil
	}
	return old.close()
}

func (s *server) read(id plumbing.Hash) (stored, error) { return s.store.read(id) }

// talk has one conversation. It reads the refs, and leaves the rest to then.
func (s *server) talk(
	ctx context.Context, service string, names []string, sought plumbing.Hash, then func(*advertisement, *conversation) error,
) error {
	c, err := s.connect(ctx, service)
	if err != nil {
		return err
	}
	listed, err := readAdvertisement(bufio.NewReader(c.refs), names, sought)
	if err == nil {
		err = then(listed, c)
	}
	if reason, isRefusal := errors.AsType[refused](err); isRefusal {
		err = refused(s.guard.Quote(string(reason)))
	}
	return c.finish(err)
}

func (s *server) refs(ctx context.Context, names []string) (found map[string]plumbing.Hash, empty bool, err error) {
	err = s.talk(ctx, uploadPack, names, plumbing.ZeroHash, func(listed *advertisement, _ *conversation) error {
		found, empty = listed.named, listed.empty
		return nil
	})
	return found, empty, err
}

func (s *server) swap(ctx context.Context, name string, old, id plumbing.Hash) error {
	return s.talk(ctx, receivePack, nil, plumbing.ZeroHash, func(_ *advertisement, c *conversation) error {
		answer, err := c.ask(pushRequest(name, old, id))
		if err != nil {
			return err
		}
		return readReport(tree.Bounded(answer, "the server's answer", 1<<20), name)
	})
}

func (s *server) withFiles(ctx context.Context, id plumbing.Hash, use func() error) error {
	isFirst := s.latest.IsZero()
	var err error
	if id != s.latest {
		err = s.fetch(ctx, id, fetchRequest{depth: 1, have: s.latest})
	}
	if err == nil {
		err = use()
	}
	if errors.Is(err, errMissing) && !isFirst {
		// The server has left out more than we have.
		_ = s.close()
		return s.withFiles(ctx, id, use)
	}
	if err != nil {
		return err
	}
	if isFirst {
		s.mostBytes, s.mostObjects = 2*s.store.size, 2*len(s.store.places)
	}
	s.latest = id
	return nil
}

func (s *server) loadHistory(ctx context.Context, id plumbing.Hash, depth int) error {
	err := s.fetch(ctx, id, fetchRequest{depth: depth, commitsOnly: true, filtered: true})
	// A server that offers filters does not say which kinds it allows.
	if reason, isRefusal := errors.AsType[refused](err); isRefusal && strings.Contains(string(reason), "filter") {
		return s.fetch(ctx, id, fetchRequest{depth: depth, commitsOnly: true})
	}
	return err
}

// fetch gets a commit. Some servers give only what a ref points at, so from those it takes ever more of all branches and tags.
func (s *server) fetch(ctx context.Context, id plumbing.Hash, request fetchRequest) (err error) {
	if s.store == nil {
		s.store, err = newStore()
		if err != nil {
			return err
		}
	}
	var givesAny bool
	err = s.talk(ctx, uploadPack, nil, id, func(listed *advertisement, c *conversation) error {
		givesAny = listed.offers("allow-reachable-sha1-in-want")
		request.wants = []plumbing.Hash{listed.want}
		if listed.want.IsZero() {
			request.wants[0] = id
		}
		return s.download(ctx, listed, c, request)
	})
	reason, isRefusal := errors.AsType[refused](err)
	switch {
	case !isRefusal || !strings.Contains(string(reason), "not our ref") && !strings.Contains(string(reason), "not valid"):
		return err
	case givesAny:
		return noCommit(id)
	}
	return s.search(ctx, id, request)
}

func (s *server) search(ctx context.Context, id plumbing.Hash, request fetchRequest) error {
	const all = 0
	depths := []int{16, 512, all}
	if request.commitsOnly {
		depths = []int{all}
	}
	for _, depth := range depths {
		// The commit alone, from an earlier fetch of history, would not show that the search has gone deep enough.
		delete(s.store.places, id)
		err := s.talk(ctx, uploadPack, nil, id, func(listed *advertisement, c *conversation) error {
			if len(listed.tips) == 0 {
				return noCommit(id)
			}
			request.wants, request.depth, request.have = listed.tips, depth, plumbing.ZeroHash
			return s.download(ctx, listed, c, request)
		})
		if err != nil || s.store.has(id) {
			return err
		}
	}
	return noCommit(id)
}

func (s *server) download(ctx context.Context, listed *advertisement, c *conversation, request fetchRequest) error {
	answer, err := c.ask(request.encode(listed))
	if err != nil {
		return err
	}
	pack, err := findPack(tree.Bounded(answer, "the download", s.limits.Download))
	if err != nil {
		return err
	}
	err = unpack(ctx, pack, s.store, s.limits, request.commitsOnly)
	// go-git keeps only the text of some errors from reading.
	if band, ok := pack.(*packBand); ok && err != nil && band.err != nil && band.err != io.EOF {
		err = band.err
	}
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errors.New("the download was cut short")
	}
	return err
}
