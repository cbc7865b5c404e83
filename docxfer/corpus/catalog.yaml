# `corpora` are manifests whose paths start in the downloads folder, at one of `folders`.
# `each` is copied into every language, with the language's code for {xx}.
# `sacrebleu:SET PAIR` takes an address and file names from sacreBLEU's registry.
version: 1

folders:
  europarl-v10:
    url: https://www.statmt.org/europarl/v10
    licence: Europarl is free for research, with credit to Koehn 2005
  sacrebleu:
    licence: WMT test sets are for research use
  news-commentary:
    url: https://data.statmt.org/news-commentary
    licence: News Commentary is for research use
  iwslt2017:
    url: https://huggingface.co/datasets/IWSLT/iwslt2017/resolve/main/data
    licence: &ted TED talks are CC BY-NC-ND 3.0
  wit3:
    url: https://raw.githubusercontent.com/hlt-mt/WIT3/master/archive
    licence: *ted
  wit3/2017-01-mted-test:
    obtain: >-
      For the it, nl and ro test sets, get 2017-01-mted-test.tgz from wit3.fbk.eu/2017-01-b, and
      unpack it in the downloads folder's wit3/. Or leave those three out with `languages`.
    licence: *ted
  wit3/2014-01:
    obtain: >-
      For Spanish, get 2014-01.tgz from wit3.fbk.eu/2014-01, and unpack it in the downloads
      folder's wit3/. Or leave Spanish out with `languages`.
    licence: *ted
  opensubtitles:
    url: https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/moses
    licence: OpenSubtitles states none, and OPUS asks for credit to opensubtitles.org
  tvsub:
    url: https://github.com/longyuewangdcu/tvsub/archive/refs/heads
    licence: TVsub is CC BY-NC-ND 4.0, for research use
  discevalmt:
    url: https://raw.githubusercontent.com/rbawden/discourse-mt-test-sets/master/test-sets
    licence: DiscEvalMT is CC BY-SA 4.0 or CC BY-NC-SA (its files differ)
  contrapro:
    optional: true
    obtain: >-
      For En-De contrastive scores, clone github.com/ZurichNLP/ContraPro, run its script that
      extracts 4 sentences of context from OpenSubtitles, and put contrapro.json,
      contrapro.context.en and contrapro.context.de into the downloads folder's contrapro/.
    licence: ContraPro is MIT, with text from OpenSubtitles
  ted-monolingual:
    optional: true
    obtain: >-
      The paper's monolingual talks were crawled (February 2018 to January 2021) and never
      released. For back-translation, put your own into the downloads folder's ted-monolingual/
      as talks.de, talks.en and so on, one sentence a line, with a blank line between talks.
    licence: *ted
  ldc:
    obtain: >-
      Get the corpora that Liu & Zhang list, and NIST MT02 to MT08, from ldc.upenn.edu. In the
      downloads folder's ldc/, put the training text into train/ as NAME.zh and NAME.en, one pair
      of files a document, and the SGML files of MT02 into dev/ and of MT03 to MT08 into test/, as
      NAME.zh.sgm and NAME.en.sgm.
    licence: LDC's user agreements apply
  macaogov:
    obtain: >-
      Ask Liu & Zhang for the corpus, or build it from news.gov.mo with align.ipynb, and put its
      files into the downloads folder's macaogov/train/, named like macaogov.zh-pt.tsv.
    licence: MacaoGov is under the terms of its authors and of the Macao government

corpora:
  europarl-7:
    about: Zhang et al.'s Europarl v10, with WMT dev and test sets
    pivot: en
    monolingual: {paths: europarl-v10/training-monolingual/europarl-v10.en.tsv.gz, unit: day}
    each:
      train: {paths: "europarl-v10/training/europarl-v10.{xx}-en.tsv.gz", unit: day}
      monolingual:
        paths: europarl-v10/training-monolingual/europarl-v10.{xx}.tsv.gz
        unit: day
    languages:
      cs:
        dev: sacrebleu:wmt19 en-cs  # that year had no cs-en
        test: {en-xx: "sacrebleu:wmt20 en-cs", xx-en: "sacrebleu:wmt20 cs-en"}
      de:
        dev: {en-xx: "sacrebleu:wmt19 en-de", xx-en: "sacrebleu:wmt19 de-en"}
        test: {en-xx: "sacrebleu:wmt20 en-de", xx-en: "sacrebleu:wmt20 de-en"}
        contrastive: &contrapro
          contrapro:
            paths:
              - contrapro/contrapro.json
              - contrapro/contrapro.context.en
              - contrapro/contrapro.context.de
            context_sentences: 4
      fi:
        dev: {en-xx: "sacrebleu:wmt18 en-fi", xx-en: "sacrebleu:wmt18 fi-en"}
        test: {en-xx: "sacrebleu:wmt19 en-fi", xx-en: "sacrebleu:wmt19 fi-en"}
      fr:
        dev: sacrebleu:wmt13 en-fr
        test: {en-xx: "sacrebleu:wmt14/full en-fr", xx-en: "sacrebleu:wmt14/full fr-en"}
        contrastive: &discevalmt
          discevalmt: {paths: discevalmt/anaphora.json, context_sentences: 1}
      lt:
        dev: {en-xx: "sacrebleu:wmt19/dev en-lt", xx-en: "sacrebleu:wmt19/dev lt-en"}
        test: {en-xx: "sacrebleu:wmt19 en-lt", xx-en: "sacrebleu:wmt19 lt-en"}
      pl:
        dev: {en-xx: "sacrebleu:wmt20/dev en-pl", xx-en: "sacrebleu:wmt20/dev pl-en"}
        test: {en-xx: "sacrebleu:wmt20 en-pl", xx-en: "sacrebleu:wmt20 pl-en"}

  iwslt-10:
    about: Zhang et al.'s TED talks, from IWSLT 2017
    pivot: en
    monolingual: ted-monolingual/talks.en
    each:
      train: iwslt2017/2017-01-trnted/texts/en/{xx}/en-{xx}.zip/train.tags.en-{xx}.*
      # The paper's 19 dev talks are the 8 of dev2010 and the 11 of tst2010.
      dev: iwslt2017/2017-01-trnted/texts/en/{xx}/en-{xx}.zip/*.TED.???2010.*
      # A test archive holds one side. The other is in that of the reverse direction.
      test:
        - wit3/2017-01-ted-test/texts/en/{xx}/en-{xx}.tgz/*.TED.tst2017.*
        - wit3/2017-01-ted-test/texts/{xx}/en/{xx}-en.tgz/*.TED.tst2017.*
      monolingual: ted-monolingual/talks.{xx}
    languages:
      ar: {}
      de: {contrastive: *contrapro}
      fr: {contrastive: *discevalmt}
      it: &multilingual-task
        train: iwslt2017/2017-01-trnmted/texts/DeEnItNlRo/DeEnItNlRo/DeEnItNlRo-DeEnItNlRo.zip/train.tags.en-{xx}.*
        dev: iwslt2017/2017-01-trnmted/texts/DeEnItNlRo/DeEnItNlRo/DeEnItNlRo-DeEnItNlRo.zip/*.TED.???2010.en-{xx}.*
        test:
          - wit3/2017-01-mted-test/texts/en/{xx}/en-{xx}.tgz/*.TED.tst2017.*
          - wit3/2017-01-mted-test/texts/{xx}/en/{xx}-en.tgz/*.TED.tst2017.*
      ja: {}
      ko: {}
      nl: *multilingual-task
      ro: *multilingual-task
      zh: {}

  iwslt:
    about: Liu & Zhang's TED talks, with dev2010, and tst2010 to tst2013 where released
    pivot: en
    each:
      train: iwslt2017/2017-01-trnted/texts/{xx}/en/{xx}-en.zip/train.tags.{xx}-en.*
      dev: iwslt2017/2017-01-trnted/texts/{xx}/en/{xx}-en.zip/*.TED.dev2010.*
      test: iwslt2017/2017-01-trnted/texts/{xx}/en/{xx}-en.zip/*.TED.tst201[0-3].*
    languages:
      de: {}
      es:  # not part of IWSLT 2017
        train: wit3/2014-01/texts/es/en/es-en.tgz/train.tags.es-en.*
        dev: wit3/2014-01/texts/es/en/es-en.tgz/*.TED.dev2010.*
        test: wit3/2014-01/texts/es/en/es-en.tgz/*.TED.tst201[0-3].*
      fr: {}
      zh: {}

  news-commentary:
    about: Liu & Zhang's News Commentary, in version 16, with WMT dev and test sets
    pivot: en
    languages:
      de:
        train: news-commentary/v16/training/news-commentary-v16.de-en.tsv.gz
        dev: sacrebleu:wmt15 de-en
        test: sacrebleu:wmt16 de-en
      es:
        train: news-commentary/v16/training/news-commentary-v16.en-es.tsv.gz
        dev: sacrebleu:wmt12 es-en
        test: sacrebleu:wmt13 es-en

  europarl-et:
    about: Liu & Zhang's Estonian Europarl, in version 10, with held-out documents
    pivot: en
    languages:
      et:
        train: {paths: europarl-v10/training/europarl-v10.et-en.tsv.gz, unit: speaker}

  opensubtitles:
    about: Liu & Zhang's film subtitles, from OpenSubtitles 2018, with two films each for dev and test
    pivot: en
    hold_out: {dev: 2, test: 2}
    each:
      train: opensubtitles/en-{xx}.txt.zip
    languages: {es: {}, fr: {}, ru: {}}

  tvsub:
    about: Liu & Zhang's television subtitles, with three references
    pivot: en
    languages:
      zh:
        train:
          - tvsub/master.zip/orignal/train/separated/*[0-9].zh
          - tvsub/master.zip/orignal/train/separated/*[0-9].en
        dev:
          - tvsub/master.zip/orignal/dev/dev.orignal.zh
          - tvsub/master.zip/orignal/dev/dev.orignal.en
        test:
          - tvsub/master.zip/orignal/test/test.orignal.zh
          - tvsub/master.zip/processed/test/test_trg.sgm

  ldc:
    about: Liu & Zhang's Chinese news and law, with NIST dev and test sets
    pivot: en
    languages:
      zh: {train: ldc/train, dev: ldc/dev, test: ldc/test}

  macaogov:
    about: Liu & Zhang's Chinese-Portuguese government news, with held-out documents
    pivot: zh
    languages:
      pt: {train: macaogov/train}
