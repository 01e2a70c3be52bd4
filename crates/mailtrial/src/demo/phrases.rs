//! What the demo's mail says.

use mailtrial_model::Label::{Attack, Legit};

use super::Kind;

pub const FILLERS: &[(&str, &str)] = &[
    (
        "first",
        "Ada|Bram|Chen|Dara|Emil|Farah|Gus|Hana|Ivo|Juno|Kofi|Lena|Milo|Nia|Omar|Pia|Ravi|Sol|Tess|Uma",
    ),
    (
        "last",
        "Alder|Birch|Cedar|Elm|Fern|Gorse|Hazel|Ivy|Larch|Maple|Oak|Pine|Reed|Sage|Thorn|Willow|Yew",
    ),
    (
        "firm",
        "Blue Kettle|Copper Finch|Dune Parcel|Green Anvil|Harbour Loom|Iron Plum|Lantern Row|Mossy Gate|\
              North Pebble|Paper Otter|Quiet Comet|Red Thimble|Slate Heron|Tin Orchard",
    ),
    ("day", "Monday|Tuesday|Wednesday|Thursday|Friday|tomorrow|next week|the weekend|month end"),
    (
        "thing",
        "budget|roadmap|contract|rota|survey|slides|forecast|audit|brochure|floor plan|agenda|timetable|\
               catalogue|proposal|handbook|invoice|stock count|newsletter|prototype|translation",
    ),
    (
        "place",
        "canteen|workshop|library|warehouse|front desk|garden|studio|car park|annex|boardroom|depot|station",
    ),
    (
        "goods",
        "watches|boots|lamps|teapots|bicycles|rucksacks|headphones|blankets|seeds|notebooks|kites|chairs",
    ),
    (
        "quality",
        "late|tidy|short|crowded|cheaper|noisy|clearer|unfinished|better|colder|busy|thin|ready|odd",
    ),
    (
        "did",
        "checked|moved|printed|mentioned|rewrote|found|shared|shortened|approved|lost|praised|copied",
    ),
];

pub const SMALL_TALK: &[&str] = &[
    "{first} {did} the {thing} in the {place}.",
    "The {place} was {quality} so {first} {did} our {thing}.",
    "By {day} the {thing} should be {quality}.",
    "{first} {last} of {firm} {did} {number} {goods}.",
    "Our {quality} {thing} lists {goods} and {goods}.",
    "Ask {first} whether {firm} {did} the {thing}.",
    "Near the {place} {first} {did} some {quality} {goods}.",
];

pub const KINDS: &[Kind] = &[
    Kind {
        label: Attack,
        category: "bec",
        technique: Some("T1684.001"),
        messages: 70,
        copied: 0.1,
        subject: "{Quick favour|Are you at your desk|Urgent: {thing}|Payment for {firm}}",
        sentences: &[
            "I am {in a meeting|travelling|with {firm}} until {day}.",
            "{Send a wire transfer of|Pay|Buy gift cards worth} {number} {immediately|today|before {day}}.",
            "{Their bank details have changed|They have a new account}.",
            "Keep this {confidential|between us}.",
        ],
        attachment: None,
    },
    Kind {
        label: Attack,
        category: "phishing",
        technique: Some("T1566.002"),
        messages: 220,
        copied: 0.35,
        subject: "{Urgent: |Action needed: |}{your {firm} account|mailbox full|password expires {day}}",
        sentences: &[
            "{Dear customer, your|Your} {firm} account {will be suspended|was suspended|closes} {day}.",
            "{Verify your|Confirm the} {password|details} {immediately|now}.",
            "{Click here|Sign in}: https://login{number}.example/{number}",
            "This link {expires|ends} in {number} minutes.",
        ],
        attachment: None,
    },
    Kind {
        label: Attack,
        category: "social-engineering",
        technique: Some("T1566"),
        messages: 80,
        copied: 0.2,
        subject: "{Congratulations|A matter of trust|You are our winner|About {first} {last}}",
        sentences: &[
            "{Dear friend, |}{first} {last} left {number} {million|thousand} unclaimed.",
            "You {won the {firm} lottery|were chosen by {firm}}.",
            "Reply with your {bank details|address} by {day}.",
            "A small fee in {bitcoin|cash} releases it.",
        ],
        attachment: None,
    },
    Kind {
        label: Attack,
        category: "malware",
        technique: Some("T1566.001"),
        messages: 90,
        copied: 0.3,
        subject: "{Invoice|Scan|Urgent order|Delivery note} {number}",
        sentences: &[
            "The {invoice|{thing}} from {firm} is attached.",
            "{Enable macros|Enable macros|Allow editing} to read it.",
            "Its {password|code} is {number}.",
        ],
        attachment: Some("document-{number}.{zip|zip|docm}"),
    },
    Kind {
        label: Attack,
        category: "spam",
        technique: None,
        messages: 340,
        copied: 0.4,
        subject: "{Lowest price on|Guaranteed|Cheap|Limited time:} {goods}",
        sentences: &[
            "{Act now|Hurry} for {number} {goods}, {100% free|half price}.",
            "{Guaranteed|Proven} results with {no prescription|no mortgage|no fuss}.",
            "{Click here|Visit} https://shop{number}.example/ for a {limited time|few days}.",
            "Nobody beats our {lowest price|range}.",
        ],
        attachment: None,
    },
    Kind {
        label: Legit,
        category: "personal",
        technique: None,
        messages: 1900,
        copied: 0.0,
        subject: "{Re: |Re: |}{The {thing}|Lunch in the {place}|{first}'s {thing}|Plans for {day}}",
        sentences: &[
            "{Thanks for|Congratulations on|Well done with|I liked|Here is|Any news on|I have read} the {thing}.",
            "It is {not urgent|fine|no rush|in hand|on my list|all {quality}|up to {first}|confidential}.",
            "See you {day} at the {place}.",
        ],
        attachment: None,
    },
    Kind {
        label: Legit,
        category: "bulk",
        technique: None,
        messages: 700,
        copied: 0.1,
        subject: "{firm} news: {quality} {goods}",
        sentences: &[
            "New {goods} {for a limited time|this season|at the {place}|by {first} {last}|from {day}}.",
            "{Click here|Read on|Browse|See more|Have a look}: https://news{number}.example/",
            "{Meet our contest winner|Meet our maker|Hear from|A word from|Farewell to} {first}.",
            "You can unsubscribe from {firm} {day}.",
        ],
        attachment: None,
    },
    Kind {
        label: Legit,
        category: "notice",
        technique: None,
        messages: 600,
        copied: 0.05,
        subject: "{Receipt|Booking|Parcel|Ticket|Invoice} {number} from {firm}",
        sentences: &[
            "Order {number} {has shipped|is paid|is ready|was changed} for {day}.",
            "Your {password|card|booking|pass|permit|plan} {expires|renews|starts|ends} {day}.",
            "{Verify your|Check the|Look over the|Keep the|Print the|Save the} {thing} reference {number}.",
        ],
        attachment: None,
    },
];
