package console

import (
	"encoding/base64"
	"encoding/json"
	"time"
)

const receiptLife = 5 * time.Minute

// receipt says what an action did, on the page that follows it. It travels in the URL, so that any replica can show it.
// It is sealed for one session, so that nobody can make a link that claims an action.
type receipt struct {
	Tone, Text string
	At         time.Time
}

func (v *visit) receiptPurpose() []byte { return []byte("receipt " + v.session.ID) }

func (v *visit) sealReceipt(tone, text string) string {
	plain, _ := json.Marshal(receipt{tone, text, time.Now()}) // strings and a time always encode
	return base64.RawURLEncoding.EncodeToString(v.sessions.sealer.Seal(nil, nil, plain, v.receiptPurpose()))
}

// receipt returns the one in the URL, or the zero value if that has none which is ours and recent.
func (v *visit) receipt() (found receipt) {
	sealed, _ := base64.RawURLEncoding.DecodeString(v.query.Get("done")) // what is cut short does not open
	plain, err := v.sessions.sealer.Open(nil, nil, sealed, v.receiptPurpose())
	if err != nil || json.Unmarshal(plain, &found) != nil || time.Since(found.At) > receiptLife {
		return receipt{}
	}
	return found
}
