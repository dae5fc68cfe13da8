package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// swap takes Git's own lock on the ref, which go-git does not, and so is safe beside a push by the git program.
func (f *folder) swap(ctx context.Context, name string, old, id plumbing.Hash) error {
	if err := f.checkMovable(name); err != nil {
		return err
	}
	path := filepath.Join(f.common, filepath.FromSlash(name))
	lock, err := lockRef(ctx, path)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(lock, id)
	err = errors.Join(err, lock.Sync(), lock.Close())
	if err == nil {
		var now plumbing.Hash
		now, err = f.ref(name)
		if err == nil && now != old {
			err = errors.New("someone else has moved it")
		}
	}
	if err == nil {
		err = os.Rename(lock.Name(), path)
	}
	if err != nil {
		_ = os.Remove(lock.Name())
	}
	return err
}

func lockRef(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	const attempts = 100
	for range attempts {
		lock, err := os.OpenFile(path+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return lock, err
		}
		if !delay.For(ctx, 20*time.Millisecond) {
			break
		}
	}
	return nil, fmt.Errorf("%s.lock exists; remove it if no Git is running there", path)
}

// checkMovable refuses what Git would: a branch that is checked out, and a name that is a folder of another's.
func (f *folder) checkMovable(name string) error {
	heads := []string{}
	if !f.bare {
		heads = append(heads, filepath.Join(f.common, "HEAD"))
	}
	worktrees, _ := os.ReadDir(filepath.Join(f.common, "worktrees"))
	for _, worktree := range worktrees {
		heads = append(heads, filepath.Join(f.common, "worktrees", worktree.Name(), "HEAD"))
	}
	for _, head := range heads {
		if content, _ := os.ReadFile(head); strings.TrimSpace(string(content)) == "ref: "+name {
			return errors.New("it is checked out there")
		}
	}
	all, err := f.storage.IterReferences()
	if err != nil {
		return err
	}
	return all.ForEach(func(ref *plumbing.Reference) error {
		if other := ref.Name().String(); strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			return fmt.Errorf("it cannot exist beside %s", other)
		}
		return nil
	})
}
