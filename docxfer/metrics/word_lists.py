"""The words that `pronoun_f1` and `formality_f1` count, by language and form.

The English list is Zhang et al.'s. The others are model-written, after the idea of MuDA (Fernandes
et al. 2023). Words that are mostly something else, such as the French article `le`, are left out.
docs/metrics.md says what each list cannot tell apart.
"""

PRONOUNS = {
    "en": {"masculine": "he his him himself", "feminine": "she her hers herself"},
    "cs": {
        "masculine": "on oni ho jej jeho něj něho mu jemu němu něm ním",
        "feminine": "ona ony ji jí ni ní její jejího jejímu jejím jejích jejími",
        "neuter": "ono",
    },
    "de": {"masculine": "er ihn ihm", "feminine": "sie ihr", "neuter": "es"},
    "es": {"masculine": "él ellos", "feminine": "ella ellas"},
    "fr": {"masculine": "il ils lui eux", "feminine": "elle elles"},
    "it": {"masculine": "lui egli esso essi", "feminine": "lei ella essa esse"},
    "nl": {"masculine": "hij hem", "feminine": "zij ze haar"},
    "pl": {
        "masculine": "on oni go jego niego mu jemu niemu nim",
        "feminine": "ona one ją nią jej niej",
        "neuter": "ono",
    },
    "pt": {
        "masculine": "ele eles dele deles nele neles",
        "feminine": "ela elas dela delas nela nelas",
    },
    "ro": {"masculine": "el ei îl dânsul dânșii", "feminine": "ea ele dânsa dânsele"},
    "ru": {
        "masculine": "он его него ему нему нём ним",
        "feminine": "она её неё ей ней ею нею",
        "neuter": "оно",
    },
}

FORMS_OF_ADDRESS = {
    "cs": {
        "informal": "ty tě tebe ti tobě tebou tvůj tvá tvé tví tvou tvoje tvoji tvojí tvého tvému "
        "tvém tvým tvých tvými",
        "formal": "vy vás vám vámi váš vaše vaši vaší vašeho vašemu vašem vaším vašich vašim "
        "vašimi",
    },
    "de": {
        "informal": "du dich dir dein deine deinen deinem deiner deines euch euer eure euren eurem "
        "eurer eures",
        "formal": "Sie Ihnen Ihr Ihre Ihren Ihrem Ihrer Ihres",
    },
    "es": {
        "informal": "tú te ti contigo tu tus tuyo tuya tuyos tuyas vos vosotros vosotras os "
        "vuestro vuestra vuestros vuestras",
        "formal": "usted ustedes ud uds vd vds",
    },
    "fr": {
        "informal": "tu te t' toi ton ta tes tien tienne",
        "formal": "vous votre vos vôtre vôtres",
    },
    "it": {"informal": "tu te ti tuo tua tuoi tue", "formal": "Lei Ella Suo Sua Suoi Sue"},
    "nl": {"informal": "jij je jou jouw jezelf jullie", "formal": "u uw uzelf"},
    "pl": {
        "informal": "ty cię ciebie ci tobie tobą twój twoja twoje twoi twoją twojego twojej "
        "twojemu twoim twoich twoimi",
        "formal": "pan pana panu panem panie pani panią",
    },
    "pt": {"informal": "tu te ti contigo teu tua teus tuas", "formal": "você vocês"},
    "ro": {
        "informal": "tu te tine ție îți ți tău ta tăi tale",
        "formal": "dumneavoastră dvs dumneata dumitale vă",
    },
    "ru": {
        "informal": "ты тебя тебе тобой твой твоя твоё твои твою твоего твоей твоему твоим твоём "
        "твоих твоими",
        "formal": "вы вас вам вами ваш ваша ваше ваши вашу вашего вашей вашему вашим вашем ваших "
        "вашими",
    },
}
