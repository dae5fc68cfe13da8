package job

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"github.com/klauspost/compress/s2"
	"golang.org/x/crypto/chacha20poly1305"
)

// sealVersion is the first byte of all that is stored about a job.
const sealVersion = 1

// KeySize is the length of Options.Key.
const KeySize = 32

var errBadSeal = errors.New("it does not bear this cluster's seal")

// sealer encrypts and authenticates. A sealed value opens only in its own cluster, and only with the "place" that it was
// sealed with, such as the kind of entry and the job's ID. So an entry cannot be copied to another job. The nonce is long
// enough that random ones never repeat.
type sealer struct {
	cipher    cipher.AEAD
	digestKey []byte
}

func newSealer(key []byte, cluster string) (*sealer, error) {
	if len(key) < KeySize {
		return nil, errors.New("the sealing key is too short")
	}
	keys, err := hkdf.Key(sha256.New, key, nil, "landfall jobs of "+cluster, 2*chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.NewX(keys[:chacha20poly1305.KeySize])
	return &sealer{cipher: aead, digestKey: keys[chacha20poly1305.KeySize:]}, err
}

func (s *sealer) seal(value any, place ...string) []byte {
	plain, _ := json.Marshal(value) // all that is stored is plain data
	head := make([]byte, 1+s.cipher.NonceSize())
	head[0] = sealVersion
	_, _ = rand.Read(head[1:]) // it never fails
	return s.cipher.Seal(head, head[1:], s2.Encode(nil, plain), []byte(strings.Join(place, "/")))
}

func (s *sealer) open(sealed []byte, value any, place ...string) error {
	head := 1 + s.cipher.NonceSize()
	if len(sealed) < head || sealed[0] != sealVersion {
		return errBadSeal
	}
	packed, err := s.cipher.Open(nil, sealed[1:head], sealed[head:], []byte(strings.Join(place, "/")))
	if err != nil {
		return errBadSeal
	}
	plain, err := s2.Decode(nil, packed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}

// digest returns a keyed hash of the values, which identifies them without revealing them.
func (s *sealer) digest(size int, values ...string) string {
	mac := hmac.New(sha256.New, s.digestKey)
	_ = json.NewEncoder(mac).Encode(values) // writing to a hash never fails
	return hex.EncodeToString(mac.Sum(nil)[:size])
}

func randomID() string {
	id := make([]byte, idSize)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}
