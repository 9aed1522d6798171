<View className="{{ marker }}">
  <Style>
    .qam-columns { display: flex; flex-wrap: wrap; gap: 8px 32px; align-items: flex-start; }
    .qam-reading { flex: 3 1 380px; font-size: 16px; line-height: 1.55; }
    .qam-answering { flex: 2 1 280px; }
    .qam-claims { border-left: 4px solid #0072b2; padding-left: 12px; }
    .qam-answers { border-left: 4px solid #d55e00; padding-left: 12px; font-size: 16px; }
    .qam-notes { border-left: 4px solid #999; padding-left: 12px; font-style: italic; }
    .qam-noted:has(.lsf-richtext__line:only-child:empty) { display: none; }
    .qam-reading mark { background: #ffe58f; color: #1a1a1a; padding: 2px 0; font-weight: 600; }
    {{ styles | safe }}
  </Style>
  <View className="qam-columns">
    <View className="qam-reading">
      <Header size="5" value="Topic"/>
      <Text name="topic" value="$topic"/>
      <Header size="5" value="Claim"/>
      <View className="qam-claims"><Text name="claim" value="$claim"/></View>
      <Header size="5" value="Evidence, marked in its context"/>
      <HyperText name="context" value="$context" inline="true"/>
      {%- if adjudicating %}
      <Header size="5" value="The annotators chose"/>
      <View className="qam-answers"><Text name="answers" value="$answers"/></View>
      <View className="qam-noted">
        <Header size="5" value="Their notes"/>
        <View className="qam-notes"><Text name="their_notes" value="$their_notes"/></View>
      </View>
      {%- endif %}
    </View>
    <View className="qam-answering">
      <Header size="5" value="{{ 'Your ruling' if adjudicating else 'What type of evidence is the marked sentence?' }}"/>
      <Choices name="type" toName="context" choice="single-radio" required="true" requiredMessage="Choose a type first.">
        {%- for label, caption in labels %}
        <Choice value="{{ label.name }}" html="{{ caption }}"{% if label.hotkey %} hotkey="{{ label.hotkey }}"{% endif %}/>
        {%- endfor %}
      </Choices>
      <TextArea name="note" toName="context" rows="2" maxSubmissions="1" editable="true" showSubmitButton="true" placeholder="A note, if something is unclear"/>
      <View className="qam-hint">
        <Header size="5" style="margin: 0; font-size: 13px; line-height: 1.4; font-weight: 400; color: inherit" value="Keep a note with Shift+Enter or Add, before you Skip or Update. Outside the note, Ctrl+Enter submits (Cmd+Enter on a Mac)."/>
      </View>
    </View>
  </View>
</View>
