package git

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// scpLike is [user@]host:path, where the host may be an IPv6 address in brackets. A host of one letter is a Windows drive.
var scpLike = regexp.MustCompile(`^(?:([^@/:\s]+)@)?(\[[0-9a-fA-F:.]+\]|\w[\w.-]+):([^@]+)$`)

// parseURL gives every form as a URL. For SSH the path is what the server is asked for, and so may be relative.
// It never returns Go's own error, which quotes the password.
func parseURL(raw string) (*url.URL, error) {
	scheme, rest, hasScheme := strings.Cut(raw, "://")
	if !hasScheme {
		parts := scpLike.FindStringSubmatch(raw)
		if parts == nil {
			return nil, errors.New("the URL must start with https://, ssh://, file:// or oci://, or be like git@host:path")
		}
		return checkSSH(&url.URL{Scheme: "ssh", User: url.User(parts[1]), Host: parts[2], Path: parts[3]})
	}
	if scheme == "file" {
		rest = strings.TrimPrefix(rest, "localhost")
		if !strings.HasPrefix(rest, "/") {
			return nil, errors.New("a file:// URL needs a full path, as in file:///srv/repo")
		}
		if unescaped, err := url.PathUnescape(rest); err == nil {
			rest = unescaped
		}
		return &url.URL{Scheme: "file", Path: rest}, nil
	}
	address, err := url.Parse(raw)
	_, afterHost, _ := strings.Cut(rest, "/")
	switch {
	// With an @ after the host, a part of the password could be taken for the host, and be sent to a name server.
	case err != nil || strings.Contains(afterHost, "@"):
		return nil, errors.New("the URL is not valid; special characters in a password or a path must be percent-encoded")
	case strings.ContainsAny(rest, "?#"):
		return nil, errors.New("the URL takes no query or fragment; give the ref and the path separately")
	case address.Hostname() == "":
		return nil, errors.New("the URL has no host")
	case address.Scheme == "https" || address.Scheme == "http":
		return address, nil
	case address.Scheme == "ssh" || address.Scheme == "git+ssh":
		address.Scheme = "ssh"
		if strings.HasPrefix(address.Path, "/~") {
			address.Path = address.Path[1:]
		}
		return checkSSH(address)
	}
	return nil, errors.New("the URL must start with https://, http://, ssh://, file:// or oci://")
}

func checkSSH(address *url.URL) (*url.URL, error) {
	if _, hasPassword := address.User.Password(); hasPassword {
		return nil, errors.New("SSH takes a key, and no password")
	}
	// The server's Git would take a leading dash for an option.
	if address.Path == "" || strings.HasPrefix(address.Path, "-") {
		return nil, errors.New("the URL needs a repository's path")
	}
	return address, nil
}

// localPath returns the folder of a file:// URL. On Windows that of file:///C:/repo has no leading slash.
func localPath(address *url.URL) string {
	if filepath.VolumeName(address.Path[1:]) != "" {
		return filepath.FromSlash(address.Path[1:])
	}
	return filepath.FromSlash(address.Path)
}
