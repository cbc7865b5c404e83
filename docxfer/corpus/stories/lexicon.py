"""The closed vocabulary of the stories. Columns are English, German, French, Spanish, Italian."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

_COLUMNS = ("en", "de", "fr", "es", "it")

Kind = Literal["thing", "person", "anyone"]
Word = Mapping[str, Mapping[str, str]]  # language -> the gender that it agrees with -> form


@dataclass(frozen=True, eq=False)
class Noun:
    """A noun's spelling and gender (m, f or n), by language."""

    kind: Kind
    spelling: Mapping[str, str]
    gender: Mapping[str, str]
    takes_article: bool


def _rows(table: str) -> list[dict[str, str]]:
    return [
        dict(zip(_COLUMNS, map(str.strip, row.split("|")), strict=True))
        for row in table.strip().splitlines()
    ]


def _nouns(kind: Kind, table: str, gender: str, *, takes_article: bool = True) -> tuple[Noun, ...]:
    """A cell is `spelling:gender`, or the spelling alone where it has the table's gender."""
    return tuple(
        Noun(
            kind,
            {language: cell.partition(":")[0] for language, cell in row.items()},
            {language: cell.partition(":")[2] or gender for language, cell in row.items()},
            takes_article,
        )
        for row in _rows(table)
    )


def _names(names: str, gender: str) -> tuple[Noun, ...]:
    table = "\n".join("|".join([name] * len(_COLUMNS)) for name in names.split())
    return _nouns("person", table, gender, takes_article=False)


def _words(table: str) -> tuple[Word, ...]:
    """A cell is `masculine/feminine`, or `masculine/feminine/neuter`, where the forms differ."""

    def forms(cell: str) -> dict[str, str]:
        given = dict(zip("mfn", cell.split("/"), strict=False))
        return dict.fromkeys("mfn", given["m"]) | given

    return tuple({language: forms(cell) for language, cell in row.items()} for row in _rows(table))


_THINGS = """
    key      | Schlüssel:m | clé:f        | llave:f     | chiave:f
    table    | Tisch:m     | table:f      | mesa:f      | tavolo:m
    chair    | Stuhl:m     | chaise:f     | silla:f     | sedia:f
    mirror   | Spiegel:m   | miroir:m     | espejo:m    | specchio:m
    hat      | Hut:m       | chapeau:m    | sombrero:m  | cappello:m
    spoon    | Löffel:m    | cuillère:f   | cuchara:f   | cucchiaio:m
    suitcase | Koffer:m    | valise:f     | maleta:f    | valigia:f
    ring     | Ring:m      | bague:f      | anillo:m    | anello:m
    basket   | Korb:m      | panier:m     | cesta:f     | cestino:m
    carpet   | Teppich:m   | tapis:m      | alfombra:f  | tappeto:m
    coat     | Mantel:m    | manteau:m    | abrigo:m    | cappotto:m
    plate    | Teller:m    | assiette:f   | plato:m     | piatto:m
    umbrella | Schirm:m    | parapluie:m  | paraguas:m  | ombrello:m
    scarf    | Schal:m     | écharpe:f    | bufanda:f   | sciarpa:f
    belt     | Gürtel:m    | ceinture:f   | cinturón:m  | cintura:f
    hammer   | Hammer:m    | marteau:m    | martillo:m  | martello:m
    drum     | Trommel:f   | tambour:m    | tambor:m    | tamburo:m
    lamp     | Lampe:f     | lampe:f      | lámpara:f   | lampada:f
    bottle   | Flasche:f   | bouteille:f  | botella:f   | bottiglia:f
    cup      | Tasse:f     | tasse:f      | taza:f      | tazza:f
    fork     | Gabel:f     | fourchette:f | tenedor:m   | forchetta:f
    watch    | Uhr:f       | montre:f     | reloj:m     | orologio:m
    bag      | Tasche:f    | sac:m        | bolso:m     | borsa:f
    violin   | Geige:f     | violon:m     | violín:m    | violino:m
    vase     | Vase:f      | vase:m       | jarrón:m    | vaso:m
    flute    | Flöte:f     | flûte:f      | flauta:f    | flauto:m
    necklace | Kette:f     | collier:m    | collar:m    | collana:f
    map      | Karte:f     | carte:f      | mapa:m      | mappa:f
    jacket   | Jacke:f     | veste:f      | chaqueta:f  | giacca:f
    brush    | Bürste:f    | brosse:f     | cepillo:m   | spazzola:f
    trumpet  | Trompete:f  | trompette:f  | trompeta:f  | tromba:f
    whistle  | Pfeife:f    | sifflet:m    | silbato:m   | fischietto:m
    book     | Buch:n      | livre:m      | libro:m     | libro:m
    knife    | Messer:n    | couteau:m    | cuchillo:m  | coltello:m
    glass    | Glas:n      | verre:m      | vaso:m      | bicchiere:m
    bed      | Bett:n      | lit:m        | cama:f      | letto:m
    shirt    | Hemd:n      | chemise:f    | camisa:f    | camicia:f
    dress    | Kleid:n     | robe:f       | vestido:m   | vestito:m
    car      | Auto:n      | voiture:f    | coche:m     | macchina:f
    bicycle  | Fahrrad:n   | vélo:m       | bicicleta:f | bicicletta:f
    boat     | Boot:n      | bateau:m     | barca:f     | barca:f
    tent     | Zelt:n      | tente:f      | tienda:f    | tenda:f
    pillow   | Kissen:n    | oreiller:m   | almohada:f  | cuscino:m
    rope     | Seil:n      | corde:f      | cuerda:f    | corda:f
    sword    | Schwert:n   | épée:f       | espada:f    | spada:f
    piano    | Klavier:n   | piano:m      | piano:m     | pianoforte:m
    wheel    | Rad:n       | roue:f       | rueda:f     | ruota:f
    notebook | Heft:n      | cahier:m     | cuaderno:m  | quaderno:m
"""
_MEN = """
    king   | König | roi    | rey      | re
    man    | Mann  | homme  | hombre   | uomo
    prince | Prinz | prince | príncipe | principe
    uncle  | Onkel | oncle  | tío      | zio
"""
_WOMEN = """
    queen    | Königin    | reine     | reina    | regina
    woman    | Frau       | femme     | mujer    | donna
    princess | Prinzessin | princesse | princesa | principessa
    aunt     | Tante      | tante     | tía      | zia
"""
_ANYONE = """
    nobody    | niemand | personne ne   | nadie         | nessuno
    everybody | jeder   | tout le monde | todo el mundo | ognuno
"""

THINGS = _nouns("thing", _THINGS, "n")
PEOPLE = (
    *_nouns("person", _MEN, "m"),
    *_nouns("person", _WOMEN, "f"),
    *_names("Paul David Marco Hugo", "m"),
    *_names("Anna Maria Laura Sara", "f"),
)
ANYONE = _nouns("anyone", _ANYONE, "m", takes_article=False)

# These agree with their noun. Spanish and Italian drop the subject pronoun.
THE, A, HIS, HER, SUBJECT_PRONOUN, OBJECT_PRONOUN = _words("""
    the        | der/die/das | le/la   | el/la  | il/la
    a          | ein/eine    | un/une  | un/una | un/una
    his        | sein/seine  | son/sa  | su     | il suo/la sua
    her        | ihr/ihre    | son/sa  | su     | il suo/la sua
    he/she/it  | er/sie/es   | il/elle |        |
    him/her/it | ihn/sie/es  | le/la   | lo/la  | lo/la
""")

# French and Italian verbs begin with a consonant, since an elided clitic would hide its gender.
TRANSITIVE_VERBS = _words("""
    finds   | findet    | trouve  | encuentra | trova
    takes   | nimmt     | prend   | toma      | prende
    sells   | verkauft  | vend    | vende     | vende
    hides   | versteckt | cache   | esconde   | nasconde
    sees    | sieht     | voit    | ve        | vede
    loses   | verliert  | perd    | pierde    | perde
    cleans  | putzt     | nettoie | limpia    | pulisce
    repairs | repariert | répare  | repara    | ripara
""")
INTRANSITIVE_VERBS = _words("""
    sings  | singt    | chante    | canta   | canta
    dances | tanzt    | danse     | baila   | balla
    works  | arbeitet | travaille | trabaja | lavora
    speaks | spricht  | parle     | habla   | parla
    eats   | isst     | mange     | come    | mangia
    swims  | schwimmt | nage      | nada    | nuota
""")
(COPULA,) = _words("is | ist | est | es | è")

# Spanish and Italian adjectives all show gender, since their subject pronouns are dropped.
THING_ADJECTIVES = _words("""
    new       | neu      | neuf/neuve         | nuevo/nueva     | nuovo/nuova
    expensive | teuer    | cher/chère         | caro/cara       | caro/cara
    valuable  | wertvoll | précieux/précieuse | valioso/valiosa | prezioso/preziosa
    light     | leicht   | léger/légère       | ligero/ligera   | leggero/leggera
    modern    | modern   | moderne            | moderno/moderna | moderno/moderna
""")
SHARED_ADJECTIVES = _words("""
    old       | alt   | vieux/vieille | viejo/vieja     | vecchio/vecchia
    small     | klein | petit/petite  | pequeño/pequeña | piccolo/piccola
    beautiful | schön | beau/belle    | hermoso/hermosa | bello/bella
""")
DEGREES = _words("""
    very   | sehr     | très     | muy       | molto
    quite  | ziemlich | assez    | bastante  | piuttosto
    really | wirklich | vraiment | realmente | davvero
""")
MANNERS = _words("""
    well    | gut      | bien      | bien     | bene
    badly   | schlecht | mal       | mal      | male
    slowly  | langsam  | lentement | despacio | lentamente
    quickly | schnell  | vite      | deprisa  | velocemente
""")
CIRCUMSTANCES = _words("""
    again   | wieder  | de nouveau | otra vez | di nuovo
    outside | draußen | dehors     | fuera    | fuori
    here    | hier    | ici        | aquí     | qui
""")
TIMES = _words("""
    then     | dann      | ensuite     | luego      | poi
    now      | jetzt     | maintenant  | ahora      | adesso
    today    | heute     | aujourd'hui | hoy        | oggi
    suddenly | plötzlich | soudain     | de repente | improvvisamente
""")
ATTITUDES = _words("""
    luckily   | zum Glück | heureusement    | por suerte    | per fortuna
    sadly     | leider    | malheureusement | por desgracia | purtroppo
    naturally | natürlich | naturellement   | naturalmente  | naturalmente
""")
CONJUNCTIONS = _words("""
    and | und  | et   | y    | e
    but | aber | mais | pero | ma
""")
